"""How a test is done, as data: actions, targets, parameters and the one validator."""
