"""MLflow. Only this package imports it, and only in the driver."""
