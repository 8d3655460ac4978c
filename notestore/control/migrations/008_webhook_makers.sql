-- The prefix of the key that added it. NULL for the operator's own, which no key sees.
ALTER TABLE webhooks ADD COLUMN maker TEXT;
