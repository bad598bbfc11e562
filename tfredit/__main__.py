import sys

from tfredit.import_path import safe_path

sys.path[:] = safe_path()  # `python -m` has put the current folder first.

from tfredit.cli.main import main  # noqa: E402

main()
