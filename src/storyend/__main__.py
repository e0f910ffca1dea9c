from storyend.cli import main

main()
