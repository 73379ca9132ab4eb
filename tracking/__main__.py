from tracking.cli.commands import main

main()
