"""The same as `mmbanks train`."""

import sys

from mmbanks.cli.main import main

if __name__ == '__main__':
    main(['train', *sys.argv[1:]])
