from tfredit.cli.main import main

main()
