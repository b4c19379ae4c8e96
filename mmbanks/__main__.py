from mmbanks.cli.main import main

main()
