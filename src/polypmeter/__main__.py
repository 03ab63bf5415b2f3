from polypmeter.cli.main import main

main()
