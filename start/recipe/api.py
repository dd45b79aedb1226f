"""The shop's agent, over HTTP. This needs the package."""

import shop

import v06_api
from mini_agent.serving import launch

launch.main(v06_api.serve, shop.build, __doc__, listens=True)
