"""What is remembered of the surroundings: obstacles, and the space seen to be free."""
