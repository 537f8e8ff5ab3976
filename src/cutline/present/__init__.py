"""Terminal text, Markdown, charts and HTML, from analysis records. No statistics here."""
