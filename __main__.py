from foveal.agent.cli import main

main()
