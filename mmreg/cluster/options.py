"""What `fit`'s `cluster` can say."""

from dataclasses import field
from typing import Any

from mmreg.errors import InputError
from mmreg.settings import Settings, require_whole


class Cluster(Settings):
    """Where a fit runs, and what it does about lost workers."""

    address: Any = field(default="local", kw_only=False)
    """"local" starts `n_jobs` worker processes for the fit. Or a scheduler's address, or a Dask client."""
    checkpoint_every: int = 25
    """Sweeps between the copies of all labels that the driver keeps. A lost worker costs the sweeps since the last."""
    patience: int = 60
    """Seconds to wait for the scheduler to answer, and for it to have a worker."""

    def check_settings(self) -> None:
        require_whole("checkpoint_every", self.checkpoint_every, 1)
        require_whole("patience", self.patience, 1)
        address = self.address
        is_address = isinstance(address, str) and (address == "local" or address.startswith(("tcp://", "tls://")))
        if not is_address and not hasattr(address, "scheduler_info"):
            raise InputError(
                f'cluster must be "local", an address such as tcp://host:8786, or a Dask client, not {address!r:.60}.'
            )
