"""What every fitted model shares: predicting, and its versioned state."""
