"""What `tunefork audit` runs inside the user's program. audit/ starts it, and judges what it records."""
