from api.rest.endpoint import Endpoint

ENDPOINTS: list[Endpoint] = []
