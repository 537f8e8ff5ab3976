"""Terminal, Markdown, JSON, charts and HTML, from analysis records. No statistics here."""
