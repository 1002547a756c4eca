"""The compute tools on a host that is reached over SSH. See supervisor/tools/ssh/relay.h."""
