"""What the tests share: a real collectd, and a guest to set scenes in."""
