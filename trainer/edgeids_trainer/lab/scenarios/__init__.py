"""Scenario files. `edgeids_trainer.lab.scenario.Act` describes their fields."""
