"""How often the snake's gates are right, on games and faults that a model wrote from the prompt alone."""

import json
import sys
import tempfile
from pathlib import Path

from pytest_spike.cli import main
from pytest_spike.system.folders import read_folder
from tests.support import edited, lay

GAMES = Path(__file__).with_name("snake_games")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as bad:
        for listing in (GAMES / "faults").iterdir():
            files = read_folder(GAMES / listing.stem, 2**22, 100).files
            for fault in json.loads(listing.read_text("utf-8")):
                edits = ((edit["file"], edit["find"], edit["replace"]) for edit in fault["edits"])
                lay(edited(files, *edits), Path(bad, f"{listing.stem}-{fault['name']}"))
        sys.exit(main(["calibrate", "--template", "snake", "--good", str(GAMES), "--bad", bad, *sys.argv[1:]]))
