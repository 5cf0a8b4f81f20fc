from noisyag_core.views.cli import main

main()
