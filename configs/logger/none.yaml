# Records only.
{}
