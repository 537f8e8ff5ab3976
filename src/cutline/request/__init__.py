"""What a call asks for, parsed once into frozen specs."""
