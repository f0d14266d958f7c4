"""What every layer uses: errors, options, plugins, threads and safe writing."""
