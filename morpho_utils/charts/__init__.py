"""Tables in, Altair charts out. Nothing here fits a model."""
