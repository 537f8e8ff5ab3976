"""The charts' colours, and what a page turns them into on a dark screen."""

INK, QUIET, GREY, MUTED, FAINT, PAPER = "#1b2430", "#5a6572", "#8b95a1", "#c3cad3", "#e9ecf0", "white"
# From the palette of Okabe and Ito, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, RED, GREEN = PALETTE[:3]

IN_THE_DARK = {
    INK: "#e6eaef",
    QUIET: "#a7b0bc",
    MUTED: "#596472",
    FAINT: "#2b333e",
    PAPER: "#14181e",
    BLUE: "#3d9be0",
    RED: "#f07c26",
    PALETTE[5]: "#b5e2fb",
}
