"""Makes the service for some settings, with their seed. The command and `Server` both use it."""

from mongoemu.node.settings import Settings
from mongoemu.server.service import Service


def open_service(settings: Settings) -> Service:
    if not (settings.load or settings.initdb or settings.users or settings.has_image_seed):
        return Service(settings)
    from mongoemu.launch.seeding.seeder import seed

    return Service(settings, seed)
