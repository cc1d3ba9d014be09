"""Installs Node.js and MongoDB's database tools from conda-forge, which has both for ARM too."""

import asyncio
import sys

import rattler


async def install(prefix: str) -> None:
    wanted, machine = ["nodejs=22", "mongo-tools=100.13"], rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], wanted, virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)


asyncio.run(install(sys.argv[1]))
