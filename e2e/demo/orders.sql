SET client_min_messages = warning;

CREATE TABLE IF NOT EXISTS orders (
    id       integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer text NOT NULL,
    total    numeric(10, 2) NOT NULL,
    status   text NOT NULL DEFAULT 'new'
);

INSERT INTO orders (customer, total)
SELECT * FROM (VALUES ('Acme', 120.50), ('Globex', 42.00)) AS first_orders
WHERE NOT EXISTS (SELECT FROM orders);
