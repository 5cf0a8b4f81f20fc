from noisyag_core.cli import main

main()
