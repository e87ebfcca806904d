"""Personal data: finding and erasing an owner's free text, and deleting a whole tenant."""
