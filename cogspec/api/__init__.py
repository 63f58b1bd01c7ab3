"""The public functions and classes. `cogspec` exports them."""
