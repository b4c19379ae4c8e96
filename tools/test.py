"""The same as `mmbanks test`."""

import sys

from mmbanks.cli.main import main

if __name__ == '__main__':
    main(['test', *sys.argv[1:]])
