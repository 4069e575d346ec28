"""From a tape to what is drawn: vertices, their names, formulas and labels."""
