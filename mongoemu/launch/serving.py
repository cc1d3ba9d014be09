"""The server as a process: it says when it is ready, and ends at a signal."""

import gc
import signal

from mongoemu.launch import container
from mongoemu.node.limits import machine
from mongoemu.node.settings import Settings


def serve(settings: Settings) -> None:
    gc.disable()  # starting makes no garbage, and a pass over a loaded store is slow
    import trio

    from mongoemu.launch.startup import open_service
    from mongoemu.server.collector import collect_garbage

    machine.allow_all_open_files()
    service = open_service(settings)
    container.publish_address(service.uri, settings)

    async def until_signalled() -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(collect_garbage, service.node)
            with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
                print(f"mongoemu is ready at {service.uri}", flush=True)
                await anext(signals)
            nursery.cancel_scope.cancel()

    service.run(until_signalled)
