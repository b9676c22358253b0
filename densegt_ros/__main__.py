from densegt_ros.cli import main

main()
