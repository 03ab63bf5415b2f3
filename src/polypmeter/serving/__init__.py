"""What the local pages share: a server that only this machine's user reaches, and a picture of work in progress."""
