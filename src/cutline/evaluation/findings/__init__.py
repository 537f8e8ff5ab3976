"""What stands out in an evaluation. A finding fires on evidence."""
