"""The pilots that plan ahead through the flight model."""
