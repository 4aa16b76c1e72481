from phasegate_hooks.hooks.main import main

main()
