import random
import sys
from importlib import import_module

from edgeids_trainer.lab.scripts import require_lab

require_lab()
seed, target, *settings = sys.argv[1:]
module, name = target.split(".")
values = {key: int(value) for key, value in (setting.split("=") for setting in settings)}
getattr(import_module(f"edgeids_trainer.lab.scripts.{module}"), name)(random.Random(seed), **values)
