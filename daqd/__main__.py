from daqd.cli.main import main

main()
