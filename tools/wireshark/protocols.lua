-- The two protocols that Wireshark lists. Everything is shown under the first; the second is for Decode As.

return { rebeca = Proto("rebeca", "Rebeca"), serial = Proto("rebeca_serial", "Rebeca on a serial line") }
