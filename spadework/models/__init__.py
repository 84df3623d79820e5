"""Language models behind one interface: `catalog.model_named` finds one, and `completion.complete` calls it."""
