"""From settings to a service with its seed. The command and `Server` both start here."""

from mongoemu.node.settings import Settings
from mongoemu.server.service import Service


def open_service(settings: Settings) -> Service:
    if not (settings.load or settings.initdb or settings.users or settings.has_image_seed):
        return Service(settings)
    from mongoemu.launch.seeding.seeder import seed

    return Service(settings, seed)
