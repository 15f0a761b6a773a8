project: nsdt
entity: null  # your default W&B entity
# auto: online given a login and a server that answers, but never for your own data.
# online: your own data too. offline: nothing leaves the machine.
mode: auto
