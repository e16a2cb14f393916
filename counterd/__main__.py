from counterd.cli.main import main

main()
