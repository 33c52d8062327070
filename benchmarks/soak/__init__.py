"""Put the real App through a bad day on the fake GitHub, and judge what it leaves there."""
