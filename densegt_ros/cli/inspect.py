from densegt_ros.cli import options


def inspect(
    path: options.Input,
    up: options.Up = None,
    depth_scale: options.DepthScale = None,
    intrinsics: options.Intrinsics = None,
) -> None:
    """Show what a recording holds, and what is wrong with it."""
    from densegt_ros.jobs.inspect import describe
    from densegt_ros.recordings import ReadOptions, open_recording

    facts, problems = describe(open_recording(path, ReadOptions(up, depth_scale, intrinsics)))
    for name, value in [*facts.items(), *(("problem", each) for each in problems or ["none found"])]:
        options.stdout.print(f"{name:<14}{value}")
