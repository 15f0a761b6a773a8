project: nsdt
entity: null  # your default W&B entity
# auto: online given a login and a server that answers, but never for dataset=file.
# online: dataset=file too. offline: nothing leaves the machine.
mode: auto
