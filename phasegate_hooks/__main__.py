from phasegate_hooks.cli.main import main

main()
