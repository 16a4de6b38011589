import json
import pickle

from fastlogreg import save
from fastlogreg._model.state import FORMAT

from . import FOLDER, MODELS, behaviour

for name, make in MODELS.items():
    if not (path := FOLDER / f"{name}-{FORMAT}.flr").exists():
        save(model := make(), path)
        path.with_suffix(".pickle").write_bytes(pickle.dumps(model, protocol=4))
        path.with_suffix(".json").write_text(json.dumps(behaviour(model)) + "\n")
